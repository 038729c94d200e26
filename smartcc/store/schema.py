"""The tables of the KD."""

FORMAT = 3
PLAN_TABLES = """
CREATE TABLE plans (
    id INTEGER PRIMARY KEY,
    cpu TEXT NOT NULL,
    results TEXT NOT NULL           -- JSON: each tuned program, as in store/plans.py
);
CREATE TABLE decisions (
    plan INTEGER NOT NULL,
    unit TEXT NOT NULL,             -- digest of the unit's key
    cpu TEXT NOT NULL,
    compiler TEXT NOT NULL,         -- its file, and that file's inode, size and time
    compiler_stamp TEXT NOT NULL,
    source TEXT NOT NULL,
    folder TEXT NOT NULL,
    recipe TEXT NOT NULL,           -- empty: pinned to stock
    after_edit TEXT NOT NULL,       -- the recipe for code that it was not checked on
    profile TEXT NOT NULL,          -- relative to the state folder, or empty
    inputs BLOB NOT NULL,           -- the paths that the compile read, with NUL between them
    content TEXT NOT NULL,          -- digest of those files when the recipe was checked
    PRIMARY KEY (unit, cpu)
);
CREATE INDEX decisions_by_plan ON decisions (plan);
CREATE TABLE links (
    plan INTEGER NOT NULL,
    output TEXT NOT NULL,
    cpu TEXT NOT NULL,
    compiler TEXT NOT NULL,         -- its identity
    recipe TEXT NOT NULL,
    twins BLOB NOT NULL,            -- the sources whose LTO objects it was checked with, likewise
    PRIMARY KEY (output, cpu, compiler)
);
"""
TABLES = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE programs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    family TEXT NOT NULL,
    version TEXT NOT NULL,
    cpu TEXT NOT NULL,
    level TEXT NOT NULL,            -- stock's -O level
    features TEXT NOT NULL,         -- JSON
    UNIQUE (name, family, version, cpu, level)
);
CREATE TABLE measurements (
    program INTEGER NOT NULL REFERENCES programs ON DELETE CASCADE,
    recipe TEXT NOT NULL,
    outcome TEXT NOT NULL,
    method TEXT NOT NULL,
    samples TEXT NOT NULL,          -- JSON: pairs of stock's seconds and the recipe's
    PRIMARY KEY (program, recipe)
);
CREATE TABLE models (
    family TEXT PRIMARY KEY,
    starter TEXT NOT NULL,          -- digest of the starter model that this one replaces
    content TEXT NOT NULL           -- JSON
);
{PLAN_TABLES}
CREATE TABLE searches (
    program TEXT NOT NULL,
    basis TEXT NOT NULL,            -- digest of the code, the workload and the objective
    recipe TEXT NOT NULL,
    cost REAL NOT NULL,             -- minus the log of its speed-up; infinite if it was rejected
    PRIMARY KEY (program, recipe)
);
"""
