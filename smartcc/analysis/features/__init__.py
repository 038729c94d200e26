"""Static features of a unit and its hottest function, from LLVM IR or from GIMPLE."""
