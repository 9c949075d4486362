"""The terms that a report defines for a reader who has not seen the manual."""

TERMS = {
    "Direct": "The operator, such as a model, looks at the scene and moves the robot itself.",
    "Hybrid": (
        "The operator reviews what a learned policy proposes and may take over, or it commands a learned "
        "controller."
    ),
    "Policy": "The learned policy runs alone, with no operator.",
    "Case": "A task with a seed, which fixes how the scene starts. An episode is one attempt at a case.",
    "Configuration": "One of those three, an operator and their settings. Its name gives what differs here.",
    "Scored": "An episode that was not cut short by an error, an interruption or the end of the money.",
    "Score": "Credit for partial progress, from 0 to 100.",
    "Established": (
        "The difference has p under 0.05, after correction for the number of comparisons. It holds for these "
        "tasks. A difference that is not established may still be real."
    ),
}
