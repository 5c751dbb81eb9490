"""Newton's method on raw structures: a map, its Jacobian, and constraints."""
