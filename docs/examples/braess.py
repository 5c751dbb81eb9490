"""Braess's paradox: a new road makes everyone slower, but only at some volumes of traffic."""

import networkx as nx

import games

roads = nx.DiGraph()
roads.add_edges_from([("home", "north"), ("south", "work")], slope=10)
roads.add_edges_from([("north", "work"), ("home", "south")], base=50, slope=1)
bridged = roads.copy()
bridged.add_edge("north", "south", base=10, slope=1)

print("volume  without  with the bridge  price of anarchy")
for volume in 1, 2, 4, 6, 8, 10:
    before, after = (games.routing(g, {("home", "work"): volume}).solve() for g in (roads, bridged))
    times = f"{before.cost / volume:7.1f}  {after.cost / volume:15.1f}"
    print(f"{volume:6}  {times}  {after.price_of_anarchy():16.3f}")
