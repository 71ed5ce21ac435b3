tilewright_add_test(plan_test SOURCES cards_test.cpp divisor_test.cpp fit_test.cpp LIBRARIES tilewright_fit)
