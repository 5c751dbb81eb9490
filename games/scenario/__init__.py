"""Games in which every player also pays the worst of M sampled costs."""
