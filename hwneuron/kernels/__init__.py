"""Vector machine code, generated with LLVM. It knows integers, not networks."""
