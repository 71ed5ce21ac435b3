tilewright_add_test(plan_test SOURCES divisor_test.cpp fit_test.cpp LIBRARIES tilewright_fit)
