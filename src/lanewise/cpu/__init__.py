"""Linux programs on an emulated CPU."""
