"""The order of the files. A worker takes the next one whole, so with the long ones first both end together."""

# They boot organisations of their own, or install programs. The longest is first.
LONG = (
    "tests/engines/test_programs.py",
    "tests/system/test_survival.py",
    "tests/system/test_installed.py",
    "tests/system/test_erasure.py",
    "tests/system/test_dormancy.py",
    "tests/system/test_prove.py",
    "tests/vendors/test_job.py",
    "tests/system/test_console.py",
    "tests/vendors/test_job.py",
    "tests/system/test_backup.py",
    "tests/system/test_stores.py",
    "tests/system/test_doctor.py",
    "tests/system/test_golden.py",
    "tests/system/sleep/test_unattended.py",
    "tests/adapters/",
    "tests/system/",
)


def pytest_collection_modifyitems(items):
    def rank(item):
        return next((place for place, start in enumerate(LONG) if item.nodeid.startswith(start)), len(LONG))

    items.sort(key=rank)
