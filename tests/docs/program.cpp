// The manual's whole program for the simulator.
#include "simulator_0.inc"
