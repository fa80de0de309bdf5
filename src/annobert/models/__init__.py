"""A folder for each kind of model. Importing `annobert` registers them."""

from annobert.kinds import KINDS
from annobert.models import annobert, bert, crowdlayer, jury, leam, tfidf

KINDS.update(
    jury=jury.KIND,
    annobert=annobert.KIND,
    bert=bert.KIND,
    crowdlayer=crowdlayer.KIND,
    leam=leam.KIND,
    tfidf=tfidf.KIND,
)
