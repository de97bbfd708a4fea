"""The screens. Each is built when it is first opened."""
