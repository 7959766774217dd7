"""Each language that a program can be printed in. None of them knows what a policy is made of."""
