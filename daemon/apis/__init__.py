"""Other engines' APIs, each an adapter over `Recognition`, so that their clients can use captiond."""
