from tests.store.conftest import site, stand_in

__all__ = ["site", "stand_in"]
