"""What the stages of training do. Both drivers are made of these steps."""
