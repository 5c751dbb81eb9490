"""Price histories with known values, and ways to write them down."""

import numpy as np
import pandas as pd


def history(start="2024-01-10", days=6, minutes=60, zone=None, seed=0):
    """Prices with two decimals, some negative and some above a thousand."""
    end = pd.Timestamp(start) + pd.Timedelta(days=days)
    times = pd.date_range(start, end, freq=f"{minutes}min", tz=zone, inclusive="left")
    prices = np.random.default_rng(seed).normal(80, 60, len(times)).round(2)
    prices[5], prices[7] = 1234.5, -12.25
    return pd.Series(prices, times)


def lines(series, row):
    """A line for each price, from a function of its time and its value."""
    return [row(time, price) for time, price in series.items()]


def comma(price):
    return f"{price:,.2f}".translate(str.maketrans(",.", ".,"))


def write(folder, rows, name="prices.csv", encoding="utf-8", newline="\n"):
    path = folder / name
    path.write_bytes((newline.join(rows) + newline).encode(encoding))
    return path


def tidy_file(folder, series, header="time,price_eur_per_mwh"):
    return write(folder, [header, *lines(series, lambda t, p: f"{t.isoformat()},{p}")])


def independent_days(days=200, seed=0):
    """Days by hours in EUR/MWh, independent of one another."""
    rng = np.random.default_rng(seed)
    shape = 80 + 30 * np.sin(np.arange(24) / 24 * 2 * np.pi - 2)
    prices = shape * rng.lognormal(0, 0.2, (days, 1)) + rng.normal(0, 25, (days, 24))
    frame = pd.DataFrame(prices.round(2), pd.date_range("2023-01-01", periods=days))
    frame.attrs["unit"] = "EUR/MWh"
    return frame


def days_file(folder, days):
    times = pd.date_range(days.index[0], periods=days.size, freq="h")
    return tidy_file(folder, pd.Series(days.to_numpy().ravel(), times))
