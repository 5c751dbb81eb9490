from .files import read_fleet as read_fleet
from .files import read_prices as read_prices
