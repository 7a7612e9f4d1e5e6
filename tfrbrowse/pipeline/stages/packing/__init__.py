"""--pack-tokens: documents of token ids, packed into rows of one length."""
