"""The built-in plugins: one package per method, each found through its own entry point."""
