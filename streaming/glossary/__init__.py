"""A course's terms: reading a glossary file, and drafting one from documents."""
