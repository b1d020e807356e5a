"""x86-64, through iced-x86."""
