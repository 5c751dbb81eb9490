"""A fleet planner's job: from prices and vehicles to a schedule, its guarantee and a report."""

from games.planning.market import Market
from games.planning.plan import Plan
from games.planning.planner import plan_charging, plan_example

__all__ = ["Market", "Plan", "plan_charging", "plan_example"]
