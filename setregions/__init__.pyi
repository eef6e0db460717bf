from .methods.asymmetric import LADSPS as LADSPS
from .methods.asymmetric import OracleLADSPS as OracleLADSPS
from .methods.asymmetric import OracleSPS as OracleSPS
from .methods.asymmetric import RobustLADSPS as RobustLADSPS
from .methods.asymmetric import RobustSPS as RobustSPS
from .methods.asymmetry import asymmetry_bound as asymmetry_bound
from .methods.asymmetry import open_samples as open_samples
from .methods.asymmetry import total_variation_bound as total_variation_bound
from .methods.coverage import coverage as coverage
from .methods.ellipsoid import AsymptoticEllipsoid as AsymptoticEllipsoid
from .methods.ivsps import IVSPS as IVSPS
from .methods.loading import load as load
from .methods.lscr import LSCR as LSCR
from .methods.permutation import Permutation as Permutation
from .methods.region import Region as Region
from .methods.spcr import SPCR as SPCR
from .methods.sps import SPS as SPS
from .models.dynamic import ARX as ARX
from .models.dynamic import FIR as FIR
from .models.linear import LinearRegression as LinearRegression
from .paving.bounds import Bounds as Bounds
from .paving.result import Paving as Paving
from .plants.plant_set import PlantSet as PlantSet
from .plants.verdict import Verdict as Verdict

__version__: str
