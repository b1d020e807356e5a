"""Instruction sets. Nothing outside this package knows an instruction's encoding or mnemonic."""
