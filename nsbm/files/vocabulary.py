"""The names that common programs give to rows and columns that hold no measurements."""

import re
from collections.abc import Sequence

_NON_ALPHANUMERIC = re.compile(r"[\W_]+")

# The patterns below match names in the form that `_simplify_name` returns.
_FEATURE_ID = re.compile(
    r"(ensembl|entrez|hgnc|hugo|majority)?(genes?|transcripts?|proteins?|proteingroups?|probes?"
    r"|probesets?|features?|otus?|asvs?|taxon|metabolites?|compounds?|peaks?|mirnas?|symbol)"
    r"(ids?|names?|symbols?)?|idref|ensembl(id)?|entrez(id)?|trackingid|targetid|cladename"
)
_POSITION = re.compile(r"chr|chrom|chromosome(name)?|seqnames?|contig|strand")
_FEATURE_ANNOTATION = re.compile(
    "|".join(
        [
            _POSITION.pattern,
            r"(gene|tx|transcript|chrom|exon|peak)?(start|end|stop)(pos|position|bp)?|pos|position",
            r"(gene|transcript|exon|exonic|feature|sequence|eff|effective)?(length|len|width)s?",
            r"(percent|pct|percentage)?(gene)?gc(content|percent)?|entrez(gene)?(id)?|(ncbi)?taxid",
            r"description|annotation|taxonomy|lineage|confidence|gweight|gorder|biotype|cytoband",
            r"basemean|aveexpr|logcpm|log2?(fc|foldchange)|foldchange|lfcse|stat",
            r"(adj)?[pq](val|value)|padj|fdr",
            r"(row|average|avg)?(mz|rt|retentiontime)(med|min|max)?|npeaks|charge|isotopes|adduct",
            r"(neutral|exact|monoisotopic)?mass(da)?|molweight(kda)?|mw(kda)?|calcpi|score|pep",
            r"(number|num|n)?(of)?(razor)?(unique)?(peptides|proteins|psms)|aas|msmscount",
            r"(unique)?(razor)?(sequence)?coverage|intensity|ibaq(peptides)?|fraction(average)?",
            r"reverse|(potential)?contaminant|onlyidentifiedbysite",
            r"(row|grand)?(total|sum|mean|average|median|sd|stdev|variance|min|max)s?",
        ]
    )
)
# The counters of HTSeq, STAR, featureCounts and HUMAnN.
_COUNTER = re.compile(
    r"X?_+(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+"
    r"|UNMAPPED|UNINTEGRATED|UNGROUPED"
)
_TOTAL = re.compile(r"(grand|col|column)?(totals?|sums?)(counts?|reads)?|lib(rary)?size")
_CLASS = re.compile(r"(class|group|sample)?(labels?|class(es)?|groups?)|conditions?|batch(es)?")
_SAMPLE_ANNOTATION = re.compile(
    r"phenotype|treatment|(sub|sample|cell|tissue)?type|tissue|sex|gender|diagnosis|disease|status"
    r"|genotype|cohort|plate|replicate|time(point)?|factor\d*|age|(injection|run)order|eweight"
)
_QUALTRICS_METADATA = re.compile(
    r"startdate|enddate|status|ipaddress|progress|durationinseconds|finished|recordeddate"
    r"|recipient(lastname|firstname|email)|external(data)?reference|location(latitude|longitude)"
    r"|distributionchannel|userlanguage|qrecaptchascore|qrelevantid\w+|qballotboxstuffing"
    r"|.+(firstclick|lastclick|pagesubmit|clickcount)"
)
# The quantities that a program can report for each sample, in separate blocks of columns.
_MEASURE = re.compile(
    r"(?<![a-z])(lfq|ibaq|intensity|reporter|corrected|razor|unique|peptides|coverage|spectral"
    r"|counts?|reads|tpm|fpkm|rpkm|cpm|length|raw|norm|normali[sz]ed|scaled|abundances?|ratio"
    r"|signal|detection|pval|pvalue|stderr|stdev|nbeads|area|height|score)(?![a-z])"
)


def is_feature_id_header(name: str) -> bool:
    """Return whether `name` heads the IDs of genes, proteins, taxa or other measured features."""
    return bool(_FEATURE_ID.fullmatch(_simplify_name(name)))


def is_position_header(name: str) -> bool:
    """Return whether `name` heads chromosomes or strands, which do not identify a row."""
    return bool(_POSITION.fullmatch(_simplify_name(name)))


def is_feature_annotation(name: str) -> bool:
    """Return whether `name` heads a property of features, such as their length, not a sample."""
    return bool(_FEATURE_ANNOTATION.fullmatch(_simplify_name(name)))


def is_counter(name: str) -> bool:
    """Return whether `name` counts the reads that were assigned to no feature."""
    return bool(_COUNTER.fullmatch(name))


def is_total(name: str) -> bool:
    """Return whether `name` labels the total of each sample."""
    return bool(_TOTAL.fullmatch(_simplify_name(name)))


def is_class_name(name: str) -> bool:
    """Return whether `name` labels the class of each sample."""
    return bool(_CLASS.fullmatch(_simplify_name(name)))


def is_sample_annotation(name: str) -> bool:
    """Return whether `name` labels a property of samples, such as their sex or their age."""
    return bool(_SAMPLE_ANNOTATION.fullmatch(_simplify_name(name)))


def find_survey_metadata(names: Sequence[str]) -> list[int]:
    """Return the indices of the metadata among the column `names` of a Qualtrics export."""
    simplified = list(map(_simplify_name, names))
    if "responseid" not in simplified and "durationinseconds" not in simplified:
        return []
    return [index for index, name in enumerate(simplified) if _QUALTRICS_METADATA.fullmatch(name)]


def list_measures(name: str) -> tuple[str, ...]:
    """Return the words of the column `name` that name a quantity, such as ("lfq", "intensity")."""
    return tuple(_MEASURE.findall(name.lower()))


def _simplify_name(name: str) -> str:
    """Return the letters and digits of `name` in lower case."""
    return _NON_ALPHANUMERIC.sub("", name.lower())
