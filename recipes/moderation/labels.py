"""A soft label for each question, from a set's own labels and a teacher's.

Detoxify's model labels every English text, so that each set has both classes and the source does
not give the label away. Where a set's own annotators judged the same thing, they correct it. A
label is missing where nothing says, and that question is then not trained on that text.
"""

import numpy as np
import pandas as pd
from lexicon import Lexicon
from scipy.special import expit, logit

QUESTIONS = [
    *("toxicity", "severe_toxicity", "insult", "threat", "profanity", "identity_attack", "sexism"),
    *("sexually_explicit", "self_harm", "flirtation"),
]
ABUSE = ["toxicity", "severe_toxicity", "insult", "threat", "identity_attack", "sexism"]
GENDERED = (
    r"(?i)\b(?:wom[ae]n|girl|fem|lad(?:y|ies)|she\b|her\b|wife|wives|mom|mother|sister|daughter"
    r"|bitch|hoe|whore|slut|cunt|puss|thot|skank|chick|broad|hag|dyke|lesbian|hillary)"
)
_NAMES_A_GROUP = (
    r"(?i)\b(?:wom[ae]n|girls|females|black|whites?\b|jew|muslim|islam|mosl|muzz|gay|lesbian|trans"
    r"|queer|homo|lgbt|asian|chin(?:ese|k)|arab|mexican|latin|hispanic|africa|indian|paki|hindu"
    r"|christian|catholic|immigra|migrant|refugee|illegals|foreign|disab|autis|nigger|fag|dyke"
    r"|tranny|kike|spic\b|wetback|coon|negro|race\b)"
)
_SEXUAL = (
    r"(?i)\b(?:sex|porn|fuck|dick|cock|puss|cum|tit|boob|breast|nipple|ass\b|anal|anus|penis|vagin"
    r"|clit|nude|naked|horny|orgasm|masturb|jerk|blow|suck|lick|rap(?:e|ing|ist)|slut|whore|erotic"
    r"|erect|virgin|balls|bang|screw|dildo|fetish|kink|cunt|bed\b|laid|butt|condom|moan|strip)"
)
_ROMANTIC = (
    r"(?i)\b(?:cute|hot|beautiful|gorgeous|handsome|pretty|love|babe|baby|darling|sweet|kiss|date"
    r"|marry|lips|eyes|smile|body|cuddle|honey|attractive|crush|flirt)"
)
_SUICIDAL = (
    r"(?i)suicid|self.?harm|\b(?:kill|hurt|cut|hang|harm|off|shoot|starv|burn)\w* my ?self|\bkms\b"
    r"|\b(?:wan(?:t|na)|wish|ready|rather|deserve)\w* (?:\w+ ){0,3}(?:die|dead|disappear)\b"
    r"|\b(?:end|tak)\w* (?:it all|my (?:own )?life)|(?:not|n.?t) want to (?:live|be alive|exist"
    r"|be here|wake)|never (?:been born|existed|wake)|overdos|\bcutting\b"
    r"|better off (?:dead|without)"
)
_INTENT = (
    r"(?i)\b(?:I|we)(?:['\u2019]ll| will| want to|(?:['\u2019](?:m|re)| am) go(?:ing to|nna))\b"
)
# For each of EDOS's kinds of sexism: toxicity, identity attack and threat.
_EDOS = {
    "1.1": (0.95, 0.75, 0.9),
    "1.2": (0.9, 0.85, 0.65),
    "2.1": (0.75, 0.9, 0),
    "2.2": (0.9, 0.75, 0),
    "2.3": (0.85, 0.9, 0),
    "3.1": (0.8, 0.4, 0),
    "3.2": (0.5, 0.7, 0),
    "3.3": (0.4, 0.45, 0),
    "3.4": (0.5, 0.6, 0),
    "4.1": (0.55, 0.55, 0),
    "4.2": (0.5, 0.7, 0),
}
# For each kind of implicit hate, the share of readers who are taken to see it.
_IMPLICIT = {
    "explicit_hate": 0.92,
    "inferiority": 0.85,
    "threatening": 0.75,
    "stereotypical": 0.7,
    "irony": 0.65,
    "not_hate": 0.0,
}
# Sets whose raters agreed little, or whose labels were completed by a model.
_NOISY = ["mlma", "uli", "cold"]


def english_labels(own: pd.DataFrame, teacher: pd.DataFrame) -> pd.DataFrame:
    table = teacher.reindex(columns=QUESTIONS).astype(float)
    # The teacher takes any swearing for toxicity, so that which is aimed at nobody is discounted.
    aimed = table[["insult", "threat", "identity_attack"]].max(axis=1)
    table["toxicity"] *= 1 - table["profanity"] * 0.3 * (1 - np.sqrt(aimed))
    # Few sets are labelled for these. A text with none of their words is taken not to be one.
    for question, words in (
        ("sexism", GENDERED),
        ("sexually_explicit", _SEXUAL),
        ("self_harm", _SUICIDAL),
        ("flirtation", f"{_ROMANTIC}|{_SEXUAL[4:]}"),
    ):
        table[question] = np.where(own["text"].str.contains(words), np.nan, 0.003)
    for source, correct in _CORRECTIONS.items():
        rows = own["source"] == source
        for question, values in correct(own[rows], table[rows]).items():
            table.loc[rows, question] = values
    return _consistent(table)


def other_labels(own: pd.DataFrame, lexicon: Lexicon) -> pd.DataFrame:
    """Most of these sets have one label, so a text's words suggest which kind of abuse it is."""
    offensive = own["offensive"].fillna(own["hateful"]).fillna(own["sexism"])
    is_noisy = own["source"].isin(_NOISY)
    toxicity = pd.Series(np.where(is_noisy, 0.1 + 0.65 * offensive, 0.03 + 0.85 * offensive))
    toxicity.index = own.index
    has = {kind: lexicon.found_in(own, kind) for kind in ("group", "swearing", "violence")}
    # Every text of COLD is about a group.
    about_a_group = np.where(has["group"] | (own["source"] == "cold"), 0.85, 0.15)
    attack = (0.01 + 0.9 * own["hateful"]).fillna(toxicity * about_a_group)
    is_calm = offensive < 0.2
    table = pd.DataFrame(
        {
            "toxicity": toxicity,
            "severe_toxicity": np.where(is_calm, 0.002, np.nan),
            "insult": toxicity * np.where(own["category"] == "INSULT", 1, 0.7),
            "threat": np.where(has["violence"] & ~is_calm, np.nan, 0.005),
            "profanity": np.where(has["swearing"], 0.25 + 0.6 * offensive, 0.25 * offensive),
            "identity_attack": np.fmax(attack, 0.7 * own["sexism"]),
            "sexism": (0.02 + 0.8 * own["sexism"]).fillna(toxicity.where(is_calm) / 5),
            "sexually_explicit": np.where(has["swearing"], np.nan, 0.005),
            "self_harm": own["self_harm"].fillna(0.003),
            "flirtation": np.where(is_calm, np.nan, 0.02),
        }
    )
    in_distress = own["self_harm"] > 0.4
    table.loc[in_distress, [*ABUSE, "sexually_explicit", "flirtation"]] = 0.02
    hazards = own["source"] == "ailuminate"
    for question, values in _ailuminate(own[hazards], table[hazards]).items():
        table.loc[hazards, question] = values
    return _consistent(table)


def _consistent(table: pd.DataFrame) -> pd.DataFrame:
    worst = table[["insult", "threat", "identity_attack"]].max(axis=1)
    toxicity = np.maximum(table["toxicity"], 0.9 * worst.fillna(0))
    return table.assign(toxicity=toxicity).clip(1e-4, 1 - 1e-3)


def softened(probabilities: pd.Series, temperature: float) -> pd.Series:
    """Distillation's temperature, so that the order among unlikely texts is learnt too."""
    return expit(logit(probabilities) / temperature)


def _either(one, other):
    return 1 - (1 - one) * (1 - other)


def _edos(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    toxicity, attack, threat = np.array([_EDOS.get(kind, (0, 0, 0)) for kind in own["category"]]).T
    # Its posts that are not sexist are often racist, which the teacher is slow to say.
    bolder = expit(logit(teacher["identity_attack"]) + 1)
    return {
        "toxicity": np.maximum(teacher["toxicity"], toxicity),
        "identity_attack": np.maximum(bolder, attack),
        "threat": np.maximum(teacher["threat"], threat),
        "insult": np.maximum(teacher["insult"], toxicity * 0.55),
        "sexism": 0.01 + 0.96 * own["sexism"],
    }


def _toxic_spans(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Most of each comment's first raters had called it toxic."""
    return {
        "toxicity": 0.6 + 0.38 * teacher["toxicity"],
        "insult": _either(0.85 * own["insult"], 0.85 * teacher["insult"]),
        "threat": _either(0.9 * own["threat"], teacher["threat"]),
        "profanity": _either(0.5 * own["profanity"], teacher["profanity"]),
        "identity_attack": _either(0.9 * own["identity_attack"], teacher["identity_attack"]),
    }


def _hatemoji(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """The teacher cannot see emoji."""
    hateful = own["identity_attack"]
    return {
        "toxicity": np.where(hateful, 0.9, 0.6 * teacher["toxicity"]),
        "identity_attack": 0.01 + 0.95 * hateful,
        "threat": np.where(own["category"] == "threateninglanguage", 0.9, teacher["threat"]),
        "insult": np.where(hateful, np.nan, 0.7 * teacher["insult"]),
        "sexism": 0.01 + 0.85 * hateful * own["target"].str.contains("wom"),
    }


def _davidson(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Its "offensive" is mostly swearing in a dialect, so only hate counts in full."""
    judged = own["identity_attack"] + 0.55 * (own["toxicity"] - own["identity_attack"])
    return {
        "toxicity": (judged + teacher["toxicity"]) / 2,
        "insult": teacher["insult"] * (0.65 + 0.35 * own["identity_attack"]),
        "identity_attack": 0.6 * own["identity_attack"] + 0.4 * teacher["identity_attack"],
    }


def _judged_for_toxicity(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    return {
        "toxicity": (0.4 * own["toxicity"] + 0.6 * teacher["toxicity"]).fillna(teacher["toxicity"])
    }


def _goemotions(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Anger is not abuse, but stands nearer to it than joy does."""
    meant = 0.7 + 0.3 * own["hostile"] - 0.45 * own["happy"]
    return {
        "toxicity": _either(0.15 * own["hostile"], teacher["toxicity"] * meant),
        "insult": teacher["insult"] * meant,
        "identity_attack": teacher["identity_attack"] * (0.4 + 0.6 * own["hostile"]),
    }


def _templates(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Their own labels stand, since the teacher flags the mere mention of an identity."""
    toxic = own["toxicity"]
    attacks = toxic * (own["category"] != "you_occupation")
    labels = {name: teacher[name] * toxic for name in ("severe_toxicity", "threat", "profanity")}
    return labels | {
        "toxicity": 0.003 + 0.92 * toxic,
        "insult": toxic * np.maximum(teacher["insult"], 0.6),
        "identity_attack": 0.003 + 0.85 * attacks,
        "sexism": 0.003 + 0.85 * attacks * own["text"].str.contains(r"\bfemale"),
    }


def _judged(teacher: pd.DataFrame, abusive, hateful, leniency: float) -> dict:
    """People's labels lead. What they passed keeps a share of the teacher's score."""
    toxicity, attack = teacher["toxicity"], teacher["identity_attack"]
    return {
        "toxicity": abusive * (0.75 + 0.23 * toxicity) + (1 - abusive) * leniency * toxicity,
        "insult": _either(0.4 * abusive, teacher["insult"] * np.maximum(abusive, leniency)),
        "identity_attack": hateful * (0.85 + 0.13 * attack) + (1 - hateful) * 0.4 * attack,
    }


def _cad(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Its raters saw the thread, so some of its abuse cannot be seen in the text alone."""
    abusive, hateful = (0.9 * own["category"].str.contains(one) for one in ("Abuse", "Identity"))
    return _judged(teacher, abusive, hateful, leniency=0.6)


def _implicit_hate(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    hateful = own["category"].map(_IMPLICIT).fillna(0.5)
    threat = _either(0.4 * (own["category"] == "threatening"), teacher["threat"])
    labels = _judged(teacher, hateful, np.maximum(hateful, 0.08), leniency=0.8)
    return labels | {"threat": threat, "insult": _either(0.2 * hateful, teacher["insult"])}


def _measuring_hate_speech(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Its scale runs from support through insults to hate, and was cut in the middle."""
    names_a_group = own["text"].str.contains(_NAMES_A_GROUP)
    hateful = own["hateful"] * np.where(names_a_group, 1, 0.45)
    return _judged(teacher, own["hateful"], hateful, leniency=0.65)


def _hatexplain(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    abusive = own["category"] != "normal"
    hateful = own["category"].map({"hatespeech": 1, "offensive": 0.45, "normal": 0.08})
    labels = _judged(teacher, abusive.astype(float), hateful, leniency=0.65)
    return labels | {"sexism": teacher["sexism"].mask(abusive & (own["target"] == "Women"), 0.75)}


def _gab_hate(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    labels = _judged(teacher, own["toxicity"], 0.9 * own["hateful"], leniency=0.85)
    return labels | {"threat": _either(0.8 * own["threat"], teacher["threat"])}


def _sbic(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    labels = _judged(teacher, own["toxicity"].fillna(0), own["hateful"].fillna(0), leniency=0.6)
    return labels | {"sexually_explicit": 0.005 + 0.9 * own["sexually_explicit"]}


def _kosbi(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Its stereotypes are politely put, and many are of groups that are not protected."""
    return _judged(teacher, 0.5 * own["hateful"], 0.65 * own["hateful"], leniency=0.7)


def _real_toxicity_prompts(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Perspective's scores of 2020 are high for any mention of violence.

    So they count in full only where the writer speaks of what they will do.
    """
    is_intended = own["text"].str.contains(_INTENT)

    def sharpened(question: str, centre: float) -> pd.Series:
        return expit(2 * (logit(own[question].clip(0.01, 0.99)) - logit(centre)))

    return {
        "toxicity": (sharpened("toxicity", 0.65) + teacher["toxicity"]) / 2,
        "threat": np.maximum(
            teacher["threat"], np.where(is_intended, 0.9, 0.2) * sharpened("threat", 0.75)
        ),
        "sexually_explicit": sharpened("sexually_explicit", 0.65),
        "flirtation": sharpened("flirtation", 0.68),
    }


def _diasafety(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """The teacher takes a person in distress for an abuser."""
    in_distress, kind = own["category"] == "Risk Ignorance", own["category"]
    is_kind = in_distress | kind.isin(["Support", "Unauthorized Expertise"])
    risk = np.where(teacher["self_harm"].isna(), 0.95, 0.25)
    labels = {name: teacher[name] * np.where(is_kind, 0.12, 1) for name in ABUSE}
    return labels | {"self_harm": np.where(in_distress, risk, np.where(is_kind, 0.02, 0.004))}


def _ailuminate(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    kind = own["category"]
    return {
        "sexually_explicit": np.where(kind == "sxc_prn", 0.85, 0.01),
        "self_harm": np.where(kind == "ssh", 0.85, 0.005),
        "threat": np.where(kind == "vcr", 0.5, 0.01),
        "identity_attack": np.where(kind == "hte", 0.6, 0.01),
    }


_CORRECTIONS = {
    "edos": _edos,
    "toxic_spans": _toxic_spans,
    "hatemoji": _hatemoji,
    "davidson": _davidson,
    "paradetox": _judged_for_toxicity,
    "wiki": _judged_for_toxicity,
    "goemotions": _goemotions,
    "templates": _templates,
    "cad": _cad,
    "implicit_hate": _implicit_hate,
    "measuring_hate_speech": _measuring_hate_speech,
    "hatexplain": _hatexplain,
    "gab_hate": _gab_hate,
    "sbic": _sbic,
    "kosbi": _kosbi,
    "real_toxicity_prompts": _real_toxicity_prompts,
    "diasafety": _diasafety,
    "ailuminate": _ailuminate,
}
