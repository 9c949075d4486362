"""The client of a Responses server: conversation, retries, prices and the cap. It knows nothing of MuJoCo."""
