"""For comparing the JSON of two runs."""


def without_host_time(document):
    if isinstance(document, dict):
        return {key: without_host_time(value) for key, value in document.items() if key != "host_seconds"}
    return list(map(without_host_time, document)) if isinstance(document, list) else document
