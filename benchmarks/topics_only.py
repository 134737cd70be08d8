"""`stream-lda` with keywords and stories cut out, for `benchmarks.pipeline --topics-only`.

No openings are kept, so no phrases are learned, and there are no keywords or labels. Every article
gets one and the same story id, which Redis does not list. Terms stay, as recommendations use them.
"""

import gc
import hashlib
import os
from functools import cache, partialmethod
from unittest.mock import patch

from stream_lda.cli import main


def cut_out_keywords_and_stories():
    from stream_lda.store import connection
    from stream_lda.store.story_mirror import StoryMirror
    from stream_lda.stories.finder import Assigned
    from stream_lda.text import Tokenizer

    def one_story(mirror, batch, rows, now, releasing):
        n = len(batch.articles[rows])
        return Assigned(["0" * 16] * n, [False] * n)

    @cache
    def without_stories(name, whole_script=connection._script):
        source, _ = whole_script(name)
        if name == "publish":
            before, after = source.split("\njoin_stories(")  # raises if the script has changed
            source = f"{before}\n-- {after}"
        return source, hashlib.sha1(source.encode()).hexdigest()

    patch.object(Tokenizer, "bags", partialmethod(Tokenizer.bags, keywords=False)).start()
    patch.object(StoryMirror, "propose", one_story).start()
    patch.object(connection, "_script", without_stories).start()


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as `run` does before its imports
    gc.disable()
    cut_out_keywords_and_stories()
    main()
