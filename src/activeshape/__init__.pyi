from .crops import aligned_crop as aligned_crop
from .dataset import Dataset as Dataset
from .drawing import draw_fits as draw_fits
from .drawing import draw_steps as draw_steps
from .drawing import save_picture as save_picture
from .errors import ActiveShapeError as ActiveShapeError
from .errors import ActiveShapeWarning as ActiveShapeWarning
from .evaluation import cross_validate as cross_validate
from .evaluation import evaluate as evaluate
from .fit import Fit as Fit
from .formats import read_dataset as read_dataset
from .formats import write_dataset as write_dataset
from .images import read_image as read_image
from .masks import contour_masks as contour_masks
from .model import Model as Model
from .model import load_model as load_model
from .model import locate as locate
from .morphometrics import measure as measure
from .reports.pages import write_report as write_report
from .reports.report import Report as Report
from .scheme import Scheme as Scheme
from .shape_model import ShapeModel as ShapeModel
from .storage import storable as storable
from .tracking import Tracker as Tracker
from .training import train as train
from .video import Video as Video

__version__: str
