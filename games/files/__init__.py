"""Price histories and fleets from users' files, and results written safely."""

from games.files.fleet import Fleet
from games.files.prices import read_price_series, read_prices
from games.files.vehicles import read_fleet

__all__ = ["Fleet", "read_fleet", "read_price_series", "read_prices"]
