//! The keys of a JSON plan. The reader and the JSON Schema both follow this.

use Shape::*;

/// A kind of object.
pub struct Form {
    /// The value of `"op"` for a step, else what the object is called.
    pub name: &'static str,
    pub doc: &'static str,
    pub keys: &'static [Key],
}

/// A key of an object.
pub struct Key {
    pub name: &'static str,
    pub required: bool,
    pub shape: Shape,
    pub doc: &'static str,
}

/// What a value looks like.
#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Flag,
    Number,
    /// A string, number, boolean or null.
    Scalar,
    /// One of these strings.
    Word(&'static [&'static str]),
    Step,
    /// The options of a table.
    Options,
    Object(&'static Form),
    List(&'static Shape),
    /// An object whose keys are names.
    Map(&'static Shape),
    Either(&'static [Shape]),
}

const fn required(name: &'static str, shape: Shape, doc: &'static str) -> Key {
    Key { name, required: true, shape, doc }
}

const fn optional(name: &'static str, shape: Shape, doc: &'static str) -> Key {
    Key { name, required: false, shape, doc }
}

const TEXTS: Shape = List(&Text);
const STEPS: Shape = List(&Step);
const INPUT: Shape = Either(&[STEPS, Text]);
const CONDITION: Shape = Either(&[Text, TEXTS]);
const COUNT: Shape = Either(&[Number, Text]);

const WITH: Key = required("with", INPUT, "The steps of the second input, or the name of a part.");
const ALL: Key = optional("all", Flag, "Whether equal rows are kept.");
const AS: Key = optional("as", Text, "A name to write before its columns.");
const TIES: Key = optional("ties", TEXTS, "The columns that order rows with equal keys.");
const RENAME: Key = optional("columns", TEXTS, "New names for the result's columns.");
const TAKE: Key = optional("take", List(&TEXTS), "For each input, the columns to take from it; by default all.");
const OUTPUT: Key =
    optional("output", TEXTS, "The columns of the last step to give, each as `column` or `column AS heading`.");

/// The kinds of join.
pub const JOIN_KINDS: &[&str] = &[
    "inner",
    "left",
    "right",
    "full",
    "semi",
    "anti",
    "cross",
    "asof",
    "asof_left",
    "right_semi",
    "right_anti",
    "mark",
];

/// What any object may have.
pub const ANYWHERE: &[Key] =
    &[optional("comment", CONDITION, "Any remark."), optional("$schema", Text, "Where an editor finds this schema.")];

/// What any step may have.
pub const ANY_STEP: &[Key] = &[
    required("op", Text, "What the step does."),
    optional("estimate", Number, "How many rows it is expected to give."),
];

/// The whole file.
pub const DOCUMENT: Form = Form {
    name: "plan",
    doc: "A query for planc, as a list of steps.",
    keys: &[
        required("version", Number, "The version of the format, 1."),
        optional("optimised", Flag, "Whether the optimiser has run, so that the steps are compiled as they stand."),
        optional("tables", Map(&Object(&TABLE)), "The tables it reads, by name."),
        optional("params", Map(&Object(&PARAM)), "Its run-time parameters, by name."),
        optional(
            "subplans",
            List(&Object(&SUBPLAN)),
            "Named results that are computed once. Each may scan those before it.",
        ),
        optional("parts", Map(&STEPS), "Steps that one \"with\" names instead of holding them."),
        required("plan", STEPS, "The steps, each feeding the next."),
        OUTPUT,
    ],
};

/// An entry of `"tables"`.
pub const TABLE: Form = Form {
    name: "table",
    doc: "What the files of a table must hold.",
    keys: &[
        required("columns", TEXTS, "Each as in CREATE TABLE, such as `id BIGINT NOT NULL`."),
        optional("keys", List(&TEXTS), "Sets of columns that tell the rows apart. They steer estimates only."),
        optional("options", Options, "How to find and read its files."),
    ],
};

/// An entry of `"params"`.
pub const PARAM: Form = Form {
    name: "parameter",
    doc: "A value that is given when the image runs.",
    keys: &[required("type", Text, "Its SQL type."), optional("default", Scalar, "Its value where none is given.")],
};

/// An entry of `"subplans"`.
pub const SUBPLAN: Form = Form {
    name: "sub-plan",
    doc: "A result that is computed at most once.",
    keys: &[
        required("name", Text, "What `scan` and `scalar()` call it."),
        required("plan", STEPS, "Its steps."),
        OUTPUT,
    ],
};

/// The steps.
pub const OPS: &[Form] = &[
    Form {
        name: "scan",
        doc: "Starts with the rows of a table, view, sub-plan or recursion.",
        keys: &[
            required("table", Text, "The name of the rows to read."),
            AS,
            optional("columns", TEXTS, "The columns to read, each as `column` or `column AS name`."),
        ],
    },
    Form {
        name: "values",
        doc: "Starts with rows that are written out.",
        keys: &[
            required("columns", TEXTS, "Each as `name` or `name TYPE`."),
            required("rows", List(&List(&Scalar)), "A value for each column. A string is a SQL expression."),
            AS,
        ],
    },
    Form {
        name: "filter",
        doc: "Keeps the rows that meet a condition.",
        keys: &[required("where", CONDITION, "A condition, or several to try in turn.")],
    },
    Form {
        name: "project",
        doc: "Gives exactly these columns.",
        keys: &[required("columns", TEXTS, "Each as in a select list.")],
    },
    Form {
        name: "expand",
        doc: "Appends the values of set-returning functions, a row for each. It may come first.",
        keys: &[required("compute", TEXTS, "Each as `generate_series(1, n) AS i`.")],
    },
    Form {
        name: "repeat",
        doc: "Gives each row some number of times.",
        keys: &[
            required("count", COUNT, "How often."),
            optional("index", Text, "A column to append, which numbers the copies from 0."),
        ],
    },
    Form {
        name: "join",
        doc: "Pairs the rows so far, which probe, with those of a second input, which is built into a table.",
        keys: &[
            optional("kind", Word(JOIN_KINDS), "Which rows and columns it gives; by default inner."),
            optional("on", CONDITION, "What a pair must meet. Only a cross join has none."),
            optional("mark", Text, "In a mark join, the column that says whether a row has a partner."),
            optional("lateral", Flag, "Whether the second input sees the columns of the first."),
            WITH,
        ],
    },
    Form {
        name: "aggregate",
        doc: "Gives a row for each group: its keys, then its aggregates.",
        keys: &[
            optional("by", TEXTS, "The keys, each as in a select list."),
            optional("compute", TEXTS, "Expressions of aggregates and keys."),
            optional(
                "sets",
                Either(&[Word(&["rollup", "cube"]), List(&TEXTS)]),
                "Grouping sets, each as the names of some keys.",
            ),
            optional("set_column", Text, "A last column, which numbers the grouping sets from 0."),
        ],
    },
    Form {
        name: "distinct",
        doc: "Keeps one of each different row, or the first for each different key.",
        keys: &[optional("on", TEXTS, "The key."), optional("order", TEXTS, "Which row is the first, as in ORDER BY.")],
    },
    Form {
        name: "window",
        doc: "Appends window functions.",
        keys: &[
            required("compute", TEXTS, "Each as `rank() OVER (ORDER BY total) AS place`."),
            TIES,
            optional("limit", Number, "In an optimised plan, the rank past which rows may be dropped."),
        ],
    },
    Form { name: "sort", doc: "Puts the rows in order.", keys: &[required("by", TEXTS, "Each as in ORDER BY."), TIES] },
    Form {
        name: "limit",
        doc: "Keeps a run of the rows.",
        keys: &[
            optional("count", COUNT, "At most this many."),
            optional("offset", COUNT, "After passing over this many."),
        ],
    },
    Form {
        name: "union",
        doc: "Adds the rows of other inputs.",
        keys: &[
            required(
                "with",
                Either(&[STEPS, Text, List(&INPUT)]),
                "The steps of a second input or the name of a part, or a list of several.",
            ),
            ALL,
            optional("by_name", Flag, "Whether columns are matched by name instead of by position."),
            RENAME,
            TAKE,
        ],
    },
    Form { name: "intersect", doc: "Keeps the rows that a second input has too.", keys: &[WITH, ALL] },
    Form { name: "except", doc: "Keeps the rows that a second input lacks.", keys: &[WITH, ALL] },
    Form {
        name: "recurse",
        doc: "Adds the rows that a second input makes of the last round's, until a round adds none.",
        keys: &[required("name", Text, "What `scan` calls the last round."), WITH, ALL, RENAME, TAKE],
    },
];
