"""A room: its recognition thread, its transcript, its glossary and its commands."""
