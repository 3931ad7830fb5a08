"""Each person's class and posterior probabilities, as a data frame that joins back to the data."""

import numpy as np
import pandas as pd

from gmmenum.data.panel import Panel
from gmmenum.model.parameters import Floats


def membership_frame(panel: Panel, posteriors: Floats, class_names: tuple[str, ...] = ()) -> pd.DataFrame:
    everyone = np.full((len(panel.used), posteriors.shape[1]), np.nan)
    everyone[panel.used] = posteriors.round(8)
    likeliest = np.zeros(len(panel.used), np.int64)
    likeliest[panel.used] = posteriors.argmax(axis=1) + 1
    frame = pd.DataFrame(everyone, columns=[f"p{k + 1}" for k in range(posteriors.shape[1])])
    frame.insert(0, "class", pd.Series(likeliest, dtype="Int64").where(panel.used))
    if class_names:
        frame["class_name"] = frame["class"].map(dict(enumerate(class_names, 1)))
    keys = panel.keys()
    name = "id" if keys.name in frame else keys.name
    frame.insert(0, name, keys)
    if panel.index is None:
        return frame
    # pandas will not merge on a name that is both a column and a level of the index.
    return frame.set_axis(panel.index.set_names([None if each == name else each for each in panel.index.names]))
