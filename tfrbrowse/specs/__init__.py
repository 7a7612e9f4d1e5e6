"""Read a parse spec from source, explain a failure, write a spec."""
