from .aggregative import check_aggregative as check_aggregative
from .checks import report as report
from .presentation import Report as Report
from .study import Study as Study
