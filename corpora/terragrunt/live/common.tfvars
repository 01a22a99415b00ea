from_required = "common"
from_optional = "common"
from_argument = "common"
