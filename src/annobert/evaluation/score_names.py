"""The scores that `evaluate` gives as single numbers: each one's key, and its name in words."""

SCORE_NAMES = {
    "macro_f1": "macro-F1",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "accuracy": "accuracy",
    "average_precision": "average precision",
    "cross_entropy": "cross-entropy",
    "manhattan": "Manhattan distance",
    "wasserstein": "Wasserstein distance",
    "rating_error": "error in rating",
    "calibration_error": "calibration error",
    "vote_macro_f1": "macro-F1 on votes",
    "vote_accuracy": "accuracy on votes",
    "vote_error_rate": "error rate on votes",
    "vote_absolute_distance": "normalised absolute distance on votes",
    "vote_log_loss": "log loss on votes",
}
