from .certificates.certificate import Assumption as Assumption
from .certificates.certificate import Certificate as Certificate
from .protocol import Decision as Decision
from .protocol import Premises as Premises
from .protocol import ScenarioProblem as ScenarioProblem
from .validation.tracking import DailyCap as DailyCap
from .validation.tracking import daily_cap as daily_cap
