"""The fit of θ, growth and β alone, on a polynomial over a box. It is the faster, and can use the exact solver."""
