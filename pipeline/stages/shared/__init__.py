"""The parts of stages that are too long for a stage's file, or that several stages use."""
