"""What the transition graph alone decides."""
