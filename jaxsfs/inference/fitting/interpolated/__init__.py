"""The objective for θ, growth and β alone: a polynomial over a box, which can use the exact solver."""
