"""The one loop of every domain: a state machine, the packets that it asks and the driver that feeds it."""
