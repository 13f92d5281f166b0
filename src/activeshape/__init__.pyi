from .dataset import Dataset as Dataset
from .errors import ActiveShapeError as ActiveShapeError
from .errors import ActiveShapeWarning as ActiveShapeWarning
from .evaluation import evaluate as evaluate
from .fit import Fit as Fit
from .formats import read_dataset as read_dataset
from .formats import write_dataset as write_dataset
from .images import read_image as read_image
from .model import Model as Model
from .model import load_model as load_model
from .model import locate as locate
from .scheme import Scheme as Scheme
from .shape_model import ShapeModel as ShapeModel
from .storage import storable as storable
from .training import train as train

__version__: str
