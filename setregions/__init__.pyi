from .methods.ivsps import IVSPS as IVSPS
from .methods.loading import load as load
from .methods.lscr import LSCR as LSCR
from .methods.region import Region as Region
from .methods.spcr import SPCR as SPCR
from .methods.sps import SPS as SPS
from .models.dynamic import ARX as ARX
from .models.dynamic import FIR as FIR
from .models.linear import LinearRegression as LinearRegression
from .paving.result import Paving as Paving

__version__: str
