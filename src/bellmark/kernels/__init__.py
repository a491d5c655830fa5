"""The compiled parts that tabular and linear learners share."""
