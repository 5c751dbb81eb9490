from .core.equilibrium import Equilibrium as Equilibrium
from .core.game import Game as Game
from .files import read_fleet as read_fleet
from .files import read_prices as read_prices
from .models.charging import ev_charging as ev_charging
from .scenario.lift import WorstCaseGame as WorstCaseGame
