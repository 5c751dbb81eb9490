"""The unit of a price, as a column's name or a user spells it."""

import re
from dataclasses import dataclass

from games.files.cells import words
from vilab.core.errors import ModelError

_CODES = (
    "eur usd gbp chf dkk nok sek pln czk huf ron bgn aud nzd cad sgd jpy cny krw inr brl mxn zar"
    " uah rsd"
)
_CURRENCIES = {code: code.upper() for code in _CODES.split()} | {
    "€": "EUR", "euro": "EUR", "euros": "EUR", "£": "GBP", "$": "$", "¥": "¥", "円": "JPY",
    "kr": "kr", "zł": "PLN", "kc": "CZK", "tl": "TRY", "rs": "INR",
    "dollar": "$", "dollars": "$", "pounds": "GBP", "lei": "RON", "ft": "HUF",
}  # fmt: skip
# Hundredths, and the currency that each implies.
_HUNDREDTHS = "ct cts c cent cents ¢ snt rp rappen centimes centimos centesimi sent senti centu"
_CENTS = dict.fromkeys(_HUNDREDTHS.split(), "") | {
    "gbx": "GBP", "gr": "PLN", "paise": "INR",
    "eurocent": "EUR", "eurocents": "EUR", "p": "GBP", "pence": "GBP", "øre": "kr", "ore": "kr",
}  # fmt: skip
_KWH = {"kwh": 1.0, "mwh": 1000.0}


@dataclass(frozen=True)
class PriceUnit:
    """Money for energy. Either may be unknown, and is then empty.

    >>> unit = PriceUnit.read("price_eur_per_mwh")
    >>> str(unit), unit.per_kwh
    ('EUR/MWh', 0.001)
    >>> PriceUnit.read("Unit rate (p/kWh)").per_kwh
    0.01
    """

    currency: str = ""
    cents: bool = False
    energy: str = ""

    @classmethod
    def read(cls, *texts: str) -> "PriceUnit":
        """The unit that `texts` name. What one leaves open, the next may give."""
        unit = cls()
        for text in texts:
            text = re.sub(r"(?i:(eur|euro|usd|us|aud)(?=(?:ct?|cents?)(?![a-z])))", r"\1 ", text)
            text = re.sub(r"(?i:([km])(?:ilo|ega)[ _-]?watt[ _-]?hours?)", r" \1wh ", text)
            text = text.replace("GBp", "pence")
            found = re.sub(r"(?<=\S)([km]wh)\b", r" \1", words(text)).split()
            energies = {word for word in found if word in _KWH}
            currencies = {_CURRENCIES[word] for word in found if word in _CURRENCIES}
            currencies = currencies or set(re.findall(r"\b(?!PER|AVG)([A-Z]{3})/[kM]Wh", text))
            if len(currencies) > 1:
                currencies -= {"$", "¥", "kr"}
            at = next((i for i, word in enumerate(found) if word in _KWH), len(found))
            # A lone letter means hundredths only just before the energy, as in "c/kWh".
            near = found[max(at - 3, 0) : at] if energies else []
            cents = [word for word in found if word in _CENTS and (len(word) > 2 or word in near)]
            currency = currencies.pop() if len(currencies) == 1 else ""
            energy = energies.pop() if len(energies) == 1 else ""
            unit = cls(
                unit.currency or currency or (_CENTS[cents[0]] if cents else ""),
                unit.cents or (bool(cents) and not (unit.currency and unit.energy)),
                unit.energy or energy,
            )
        return unit

    def contradicts(self, other: "PriceUnit") -> bool:
        """Whether the two units differ in a part that both state."""
        codes = {unit.currency for unit in (self, other)} - {"", "$", "¥", "kr"}
        energies = {self.energy, other.energy} - {""}
        both_money = all(unit.currency or unit.cents for unit in (self, other))
        # A bare currency may be a column's "EUR" beside prices in cents.
        scales = both_money and self.cents != other.cents and bool(self.energy and other.energy)
        return len(codes) > 1 or len(energies) > 1 or scales

    @property
    def per_kwh(self) -> float:
        """What turns a price into whole units of the currency for a kWh."""
        if not self.energy:
            money = self.currency or "EUR"
            raise ModelError(
                "the prices do not say whether they are per MWh or per kWh; give"
                f" --unit {money}/MWh, --unit {money}/kWh or --unit ct/kWh"
            )
        return 1 / (_KWH[self.energy] * (100 if self.cents else 1))

    def __str__(self) -> str:
        money = f"{self.currency} cents".strip() if self.cents else self.currency
        energy = {"kwh": "kWh", "mwh": "MWh", "": ""}[self.energy]
        return f"{money}/{energy}" if money and energy else money or (energy and f"per {energy}")
