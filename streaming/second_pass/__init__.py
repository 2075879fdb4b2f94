"""The second pass: a larger model hears finished captions again, and its reading corrects them."""
