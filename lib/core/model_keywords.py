"""What both `lib.run` and the tables must know of the keywords that choose a model."""

MODEL_DEFAULTS = {"model": "gpt-6-astra", "effort": "xhigh", "service_tier": "default", "context": "lean"}
EFFORTS = ("low", "medium", "high", "xhigh", "max")  # from the least to the most
# The columns of the episode table that say which model was asked, where and how.
MODEL_COLUMNS = ("model", "server", "api", "effort", "service_tier", "context", "request_options")
