"""AG-UI, the protocol that chat front ends speak. A thread is an agent."""
